"""The command line. Heavy imports wait inside each command, so that help is quick."""
