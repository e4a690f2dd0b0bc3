// Package version is the one source of the version of the binaries, the schema, the SDKs and the archives.
package version

// Version is also read by the Makefile, so it stays a literal on one line.
const Version = "0.3.0"
