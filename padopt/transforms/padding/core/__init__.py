"""The padding core: what every pass that pads an op or a function shares."""
