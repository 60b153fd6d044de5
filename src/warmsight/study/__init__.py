"""The paper's experiment, made of the other packages."""
