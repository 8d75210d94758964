// Package cloudkit holds what the clouds' clients share: REST calls, tokens,
// caches, credential files and the checks that every write passes.
package cloudkit
