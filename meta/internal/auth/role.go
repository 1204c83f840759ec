package auth

import (
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// A Role says what a caller may do.
type Role int

// The roles. No token has the first or the last.
const (
	Anyone Role = iota
	Reader
	Worker
	Backup
	Admin
	Nobody
)

var roleNames = [...]string{Anyone: "anyone", Reader: "reader", Worker: "worker", Backup: "backup", Admin: "admin", Nobody: "nobody"}

func (r Role) String() string { return roleNames[r] }

// includes reports whether a token's role has the rights of another. All may read, and an admin may do all.
func (r Role) includes(other Role) bool { return r == other || r == Admin || other == Reader }

// Needed returns the role that it takes to call a method, given as /package.Service/Method.
func Needed(method string) Role {
	if role, ok := needed[method]; ok {
		return role
	}
	return Nobody
}

var needed = map[string]Role{
	healthpb.Health_Check_FullMethodName: Anyone,
	healthpb.Health_List_FullMethodName:  Anyone,
	healthpb.Health_Watch_FullMethodName: Anyone,

	reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      Reader,
	reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: Reader,

	metadv1.ClusterService_GetStatus_FullMethodName:   Reader,
	metadv1.ClusterService_ListWorkers_FullMethodName: Reader,
	metadv1.ClusterService_ListSlots_FullMethodName:   Reader,
	metadv1.ClusterService_ListEvents_FullMethodName:  Reader,
	metadv1.JobService_GetJob_FullMethodName:          Reader,
	metadv1.JobService_ListJobs_FullMethodName:        Reader,
	metadv1.JobService_WatchJob_FullMethodName:        Reader,
	metadv1.ScaleService_GetMapping_FullMethodName:    Reader,
	metadv1.ScaleService_WatchMapping_FullMethodName:  Reader,
	metadv1.ScaleService_Locate_FullMethodName:        Reader,

	metadv1.LoadService_GetClusterLoad_FullMethodName:  Reader,
	metadv1.LoadService_GetJobLoad_FullMethodName:      Reader,
	metadv1.LoadService_ListCheckpoints_FullMethodName: Reader,

	metadv1.WorkerService_Attach_FullMethodName: Worker,

	metadv1.ClusterService_CordonWorkers_FullMethodName:   Admin,
	metadv1.ClusterService_UncordonWorkers_FullMethodName: Admin,
	metadv1.ClusterService_DrainWorkers_FullMethodName:    Admin,
	metadv1.ClusterService_RemoveWorkers_FullMethodName:   Admin,
	metadv1.JobService_CreateJob_FullMethodName:           Admin,
	metadv1.JobService_UpdateJob_FullMethodName:           Admin,
	metadv1.JobService_ApplyJobs_FullMethodName:           Admin,
	metadv1.JobService_ExportJob_FullMethodName:           Admin, // it returns configs
	metadv1.JobService_DropJob_FullMethodName:             Admin,
	metadv1.JobService_SuspendJob_FullMethodName:          Admin,
	metadv1.JobService_ResumeJob_FullMethodName:           Admin,
	metadv1.JobService_ResumeAllJobs_FullMethodName:       Admin,
	metadv1.JobService_RestartJob_FullMethodName:          Admin,
	metadv1.ScaleService_Reschedule_FullMethodName:        Admin,
	metadv1.ScaleService_ScaleJob_FullMethodName:          Admin,
	metadv1.ScaleService_Rebalance_FullMethodName:         Admin,
	metadv1.BalanceService_Move_FullMethodName:            Admin,

	metadv1.SavepointService_ListSavepoints_FullMethodName:  Reader,
	metadv1.SavepointService_GetSavepoint_FullMethodName:    Reader,
	metadv1.SavepointService_CreateSavepoint_FullMethodName: Admin,
	metadv1.SavepointService_DeleteSavepoint_FullMethodName: Admin,
	metadv1.SavepointService_RollbackJob_FullMethodName:     Admin,

	// A backup holds every config, so a reader may not take one.
	metadv1.BackupService_CreateBackup_FullMethodName:  Backup,
	metadv1.BackupService_ConfirmBackup_FullMethodName: Backup,
}
