"""A module for each part of the console, with a function for each route."""
