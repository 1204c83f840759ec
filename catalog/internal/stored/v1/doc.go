// Package storedv1 is the schema of the catalog's records in formats 1 and 2. The second only adds to the first.
//
// It is apart from the API's schema, so that either can change without the other. A field's number
// and meaning never change, and a release refuses fields that it does not know: it would lose them
// at its next write. A new field therefore needs a new format number.
package storedv1
