"""The models that come with the library, one to a file."""
