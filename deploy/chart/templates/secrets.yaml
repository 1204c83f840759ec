{{- /* An upgrade finds the Secrets that are there, and keeps them. */ -}}
{{- if not .Values.secrets.tokens }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "metad.tokens" .)).data }}
{{- if not $data }}
  {{- $data = dict }}
  {{- $file := "" }}
  {{- range list "reader" "worker" "backup" "admin" }}
    {{- $token := randAlphaNum 43 }}
    {{- $_ := set $data . (b64enc $token) }}
    {{- $file = printf "%s%s %s\n" $file . $token }}
  {{- end }}
  {{- $_ := set $data "tokens" (b64enc $file) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "metad.tokens" . }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}

{{- if ne (empty .Values.secrets.daemonTLS) (empty .Values.secrets.computeTLS) }}
  {{- fail "give both secrets.daemonTLS and secrets.computeTLS, or neither" }}
{{- end }}
{{- if not .Values.secrets.daemonTLS }}
{{- /* The authority's key is not kept, so if one certificate is missing, both are made anew. */}}
{{- $hosts := dict
  (include "metad.daemonTLS" .) (concat (list (print "*." (include "metad.daemonDomain" .)) "localhost") (include "metad.serviceNames" . | splitList ","))
  (include "metad.computeTLS" .) (list (print "*." (include "metad.computeDomain" .)) "localhost") }}
{{- $kept := dict }}
{{- range $name, $_ := $hosts }}
  {{- with (lookup "v1" "Secret" $.Release.Namespace $name).data }}{{ $_ := set $kept $name . }}{{ end }}
{{- end }}
{{- if ne (len $kept) (len $hosts) }}
  {{- $ca := genCA "metad" 3650 }}
  {{- range $name, $names := $hosts }}
    {{- $cert := genSignedCert $name nil $names 3650 $ca }}
    {{- $_ := set $kept $name (dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key)) }}
  {{- end }}
{{- end }}
{{- range $name, $data := $kept }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end }}
