// Package quickstart holds off the garbage collector while the plugin's libraries initialise. The engine waits for
// every start of the plugin, and the few megabytes that they allocate are not worth collecting.
//
// Go initialises this package before Pulumi's, which sort after it and need the same standard packages.
package quickstart

import "runtime/debug"

var percent = debug.SetGCPercent(-1)

// Done lets the collector run again.
func Done() { debug.SetGCPercent(percent) }
