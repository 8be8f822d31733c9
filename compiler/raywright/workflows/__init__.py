"""A function for each verb: typed options in, results and events out. Nothing here prints or asks."""
