package transport

// IsOutage reports whether err is one that time, or a new login, fixes.
func IsOutage(err error) bool {
	class := ClassOf(err)
	return class == Unavailable || class == Throttled || class == LoggedOut
}

// IsPermanent reports whether err will stay until someone changes a permission or a resource.
func IsPermanent(err error) bool {
	class := ClassOf(err)
	return class == Denied || class == NotFound || class == Rejected
}
