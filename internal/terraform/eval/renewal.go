package eval

// renewedBy names an argument whose change replaces a recorded resource, and
// so makes all that the state knows of it void.
func (s *scope) renewedBy(address string, block Block) string {
	options := s.run.options
	if options.Renewing == nil {
		return ""
	}
	for _, name := range options.Renewing(block.syntax.Labels[0]) {
		old, ok := options.Recorded(s.prefix+address, name)
		if ok && departs(block.Attr(name), tfvalue.Of(old)) && !(&Instance{Block: block}).Lifecycle().mentions(name) {
			return name
		}
	}
	return ""
}

// departs reports whether a known plain value, or one in a map, is not the recorded one.
func departs(wanted, old tfvalue.Value) bool {
	if text, ok := wanted.Text(); ok {
		recorded, _ := old.Text()
		return text != "" && text != recorded
	}
	if _, ok := wanted.Len(); !ok || !tfvalue.IsKeyed(wanted.Raw().Type()) {
		return false
	}
	for key, element := range wanted.Raw().Elements() {
		var recorded tfvalue.Value
		if !old.Null() {
			recorded = BlockOf(old.Raw()).Attr(key.AsString())
		}
		if departs(tfvalue.Shallow(element), recorded) {
			return true
		}
	}
	return false
}
