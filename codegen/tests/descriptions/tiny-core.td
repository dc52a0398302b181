include "shared/tiny.td"

def : Core<"A core for tests">;
def Unit : ProcResource<1>;
def : WriteRes<WriteAny, [Unit]> { let Latency = 2; }
