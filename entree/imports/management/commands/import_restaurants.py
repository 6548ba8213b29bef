from entree.imports.commands import ImportCommand


class Command(ImportCommand):
    help = "Load restaurants from a file. A second run changes nothing."
    kind = "restaurants"
