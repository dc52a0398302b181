include "second.td"
