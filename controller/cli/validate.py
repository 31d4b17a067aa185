from controller.cli.common import File, printable, read_resources, review_offline


def validate(filename: File) -> None:
    """Check a file offline, and report every error with its field path."""
    found = read_resources(filename)
    review_offline(found.clusters)
    for name in found.names:
        print(printable(f"{name} is valid"))
