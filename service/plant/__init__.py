"""`wiresight serve`: the API and the console over the plant's database, with no line of their own."""
