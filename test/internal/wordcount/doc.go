// Package wordcount gives a test a job whose result is known, and checks it for exactness.
//
// The job is right exactly when, for each word that occurs n times, its output has the lines 1 to n
// once each. A record that is lost or repeated breaks that, and so does state that is stale or missing.
//
// A Load keeps such a job busy for as long as the test likes, however fast or slow the machine is:
//
//	load := wordcount.StartLoad(t, filesRoot)
//	admin.Create(load.Spec())
//	load.AwaitProgress()
//	load.RequireExact(admin)
package wordcount
