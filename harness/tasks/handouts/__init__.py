"""From the folders and archives that organisers hand out to a task file for each direction."""
