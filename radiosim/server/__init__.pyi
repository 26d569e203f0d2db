from .hosting import Server as Server
