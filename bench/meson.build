# Beside the simulator, which it loads from its own folder's parent.
