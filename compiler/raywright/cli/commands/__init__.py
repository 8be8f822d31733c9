"""A module for each command, whose `configure` gives the command's parser its flags and its function."""
