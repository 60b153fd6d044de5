"""Result files: each format's writer and reader, side by side."""
