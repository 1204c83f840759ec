package control

// LoadMeasured is called when the journal has a new load.
func (c *Controller) LoadMeasured() {
	c.sizeByLoad()
	c.balancer.loadMeasured()
}
