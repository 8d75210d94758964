package clouds

import "github.com/poolguard/poolguard/internal/model"

// Passed is a check that found nothing.
func Passed(id model.CheckID, message string) model.Check {
	return model.Check{ID: id, Status: model.CheckPassed, Message: message}
}

// Warning is a check that found something which does not stop an upgrade.
func Warning(id model.CheckID, message, remedy string) model.Check {
	return model.Check{ID: id, Status: model.CheckWarning, Message: message, Remedy: remedy}
}

// Failed is a check that stops an upgrade unless it is accepted.
func Failed(id model.CheckID, message, remedy string) model.Check {
	return model.Check{ID: id, Status: model.CheckFailed, Message: message, Remedy: remedy}
}

// Refused is a failed check that cannot be accepted.
func Refused(id model.CheckID, message, remedy string) model.Check {
	check := Failed(id, message, remedy)
	check.Final = true
	return check
}

// NotChecked is a check whose evidence could not be read.
func NotChecked(id model.CheckID, why string) model.Check {
	return model.Check{ID: id, Status: model.CheckNotChecked, Message: why}
}
