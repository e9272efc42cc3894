"""The envelope, and the guards: the code that stops a failure from passing as a success.

`route` guards the server, `tool` and `network` a call to it, `model` and `replies` a request to a
model, and `research`, `rules` and `runs` the writer's loop. Both services share the rest.
"""
