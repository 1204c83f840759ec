// Package format0v1 is the schema by which package legacy reads RisingWave's records.
package format0v1
