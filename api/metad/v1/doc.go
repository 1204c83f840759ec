// Package metadv1 has the messages and services of metad's gRPC API. The .proto files beside it describe them.
// Most Go programs use them through package client or package compute.
package metadv1
