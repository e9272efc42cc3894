"""An optional library of guards: code that stops a failure from looking like a success.

README.md, in this folder, is its manual.

    model/      make a model, ask it, and check its reply
    server/     serve a graph: the token, the limits and the deadline
    client/     call an agent: the retries, and the checks on a reply
    research/   the writer's loop: no research, no brief

The files beside this one are shared. Start with envelope.py.

    envelope.py          the message that agents send each other
    errors.py            `A2AError`, and the words that mark a failure
    settings.py          the settings, and `.env`
    log.py               the log, and how secrets stay out of it
    context.py           who is asking, such as a customer's id
    current_request.py   what a server knows about the request that it is answering
    network.py           connections and certificates
    proxies.py           which proxy to use, if any
    blocking.py          lets `.invoke` run async code
    command_line.py      reads a request, and prints a brief
"""
