from entree.imports.commands import ImportCommand


class Command(ImportCommand):
    help = "Load dishes from a file, one a line."
    kind = "menus"
