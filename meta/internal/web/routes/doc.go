// Package metadv1 is the code that grpc-gateway generates from routes.yaml, under the name of the
// package that it is made for. It lies here, and not in that one, so that importing the API does not
// bring grpc-gateway into a build.
package metadv1
