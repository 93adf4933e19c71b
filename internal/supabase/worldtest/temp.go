package worldtest

// Temp is a folder for temporary files. Its path is short enough for a socket, and every user can reach it.
var Temp = "/tmp"
