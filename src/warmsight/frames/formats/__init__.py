"""A reader for each kind of file. Each checks the sizes in a header before it spends memory on them."""
