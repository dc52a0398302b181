include "first.td"
