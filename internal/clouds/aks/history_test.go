package aks

import (
	"encoding/json"
	"testing"
)

func TestAFailedOperationHasAzuresOwnError(t *testing.T) {
	var event activityEvent
	err := json.Unmarshal([]byte(`{"caller": "ci", "status": {"value": "Failed"}, "operationName": {"value": "agentPools/write"},
		"properties": {"statusMessage": "{\"error\": {\"code\": \"QuotaExceeded\", \"message\": \"No cores are left.\"}}"}}`), &event)
	if got := event.activity(); err != nil || !got.Failed || got.Message != "agentPools/write by ci: Failed: No cores are left." {
		t.Errorf("got %+v, %v", got, err)
	}
}
