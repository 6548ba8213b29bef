"""The experiments of Feng's chapter 4, on any city's history."""
