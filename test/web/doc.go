// Package web tests the daemon's HTTP face as its users meet it: the JSON API, the probes and the
// metrics with an HTTP client, and the dashboard in Chromium.
//
// The browser tests are skipped if there is no chromium on PATH, unless CI is true. With
// -screenshots DIR they leave pictures of what they saw.
package web
