"""People, animals and warm things, drawn as a thermal camera would see them.

Lengths are in metres: x to a body's left, y up, z to its front. Warmth is 0 for the air and 1 for skin.
"""
