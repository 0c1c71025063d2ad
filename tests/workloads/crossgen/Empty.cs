// The project is published only for its tools.
