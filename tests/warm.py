"""Runs `python ARGS` in a fork that has the big packages loaded, which saves two seconds."""

import multiprocessing
import os
import runpy
import subprocess
import sys

import users_dot_env  # noqa: F401

PACKAGES = ["fastapi", "langchain_openai", "langgraph.prebuilt", "openai.resources.chat", "uvicorn"]


class WarmPython:
    """It has the parts of `subprocess.Popen` that the tests use."""

    def __init__(self, args, folder, env, out, err):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(PACKAGES)
        self.process = context.Process(target=python, args=[args, folder, env, out, err])
        self.process.start()
        self.args, self.pid, self.kill = args, self.process.pid, self.process.kill

    def poll(self):
        self.returncode = self.process.exitcode
        return self.returncode

    def wait(self, seconds=None):
        self.process.join(seconds)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, seconds)
        return self.returncode


def python(args, folder, env, out, err):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(out, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(os.open(err, os.O_WRONLY | os.O_APPEND), 2)
    sys.stdout.reconfigure(line_buffering=True)
    sys.dont_write_bytecode = True
    sys.path[:0] = [str(folder), *env["PYTHONPATH"].split(os.pathsep)]

    if args[0] == "-m":
        sys.argv = args[1:]
        runpy.run_module(args[1], run_name="__main__", alter_sys=True)
    elif args[0] == "-c":
        sys.argv = ["-c"]
        exec(args[1], {})
    else:
        sys.argv = args
        runpy.run_path(args[0], run_name="__main__")
