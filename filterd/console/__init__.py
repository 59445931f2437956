"""The web console. Its pages read a request, call the application, and fill in a template."""
