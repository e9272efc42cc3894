"""The envelope, and the guards: the code that makes a failure look like one.

`route` guards the server, `tool` and `network` a call to it, `model` and `replies` a request to a
model, and `research`, `rules` and `runs` the writer's loop. Both services share the rest.
"""
