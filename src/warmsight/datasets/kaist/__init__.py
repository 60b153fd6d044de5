"""All that is special to KAIST, the paper's data set: its frame names, label layouts and subsets."""
