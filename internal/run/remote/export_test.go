package remote

import "time"

// HoldUp leaves c as it would be had its process been stopped for d.
func (c *Coordinator) HoldUp(d time.Duration) {
	c.beaten, c.attended = c.beaten.Add(-d), c.attended.Add(-d)
}
