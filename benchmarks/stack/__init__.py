"""A whole site on loopback, for the load run and the fault drill: servers, web, workers and signed-in users."""
