from entree.imports.commands import ImportCommand


class Command(ImportCommand):
    help = "Load past orders from a file, with a line per dish or a basket in one cell."
    kind = "orders"
