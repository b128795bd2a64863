"""Models of formats 1 to 3. Only the code that opens stored models and runs imports it. Private."""
