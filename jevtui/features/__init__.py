"""One module or package for each thing that the engine does. None knows a socket or a widget."""
