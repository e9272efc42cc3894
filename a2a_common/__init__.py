"""The envelope, and the guards: the code that stops a failure from looking like a success.

Each script has a folder of guards:

    model/      for researcher_agent.py   make a model, ask it, and check its reply
    server/     for a2a_server.py         the token, the limits and the deadline
    client/     for writer_tools.py       the retries, and the checks on a reply
    research/   for writer_agent.py       no research, no brief

The files beside this one are shared by all four. Start with envelope.py.
"""
