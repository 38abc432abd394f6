package provider

import (
	"cmp"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
)

func azureSettings(s *azure.Settings) []setting {
	return []setting{
		{name: "environment", text: &s.Environment, env: []string{"ARM_ENVIRONMENT"},
			about: "`public` (the default), `usgovernment` or `china`."},
		{name: "metadata_host", text: &s.MetadataHost, env: []string{"ARM_METADATA_HOSTNAME"},
			about: "Host that serves the cloud's endpoints. Overrides `environment`."},
		{name: "subscription_id", text: &s.SubscriptionID, env: []string{"ARM_SUBSCRIPTION_ID"},
			about: "Picks the Azure CLI's account. Resources take their subscription from their ids."},
		{name: "tenant_id", text: &s.TenantID, env: []string{"ARM_TENANT_ID"},
			about: "Tenant to sign in to."},
		{name: "auxiliary_tenant_ids", list: &s.AuxiliaryTenantIDs, env: []string{"ARM_AUXILIARY_TENANT_IDS"},
			about: "Other tenants whose resources are referred to."},
		{name: "client_id", text: &s.ClientID, env: []string{"ARM_CLIENT_ID"},
			about: "Application or user-assigned identity to sign in as."},
		{name: "client_id_file_path", text: &s.ClientIDFilePath, env: []string{"ARM_CLIENT_ID_FILE_PATH"},
			about: "File that holds `client_id`."},
		{name: "client_certificate", text: &s.ClientCertificate, secret: true, env: []string{"ARM_CLIENT_CERTIFICATE"},
			about: "PKCS#12 bundle, in base64."},
		{name: "client_certificate_path", text: &s.ClientCertificatePath, env: []string{"ARM_CLIENT_CERTIFICATE_PATH"},
			about: "File that holds a PKCS#12 bundle."},
		{name: "client_certificate_password", text: &s.ClientCertificatePassword, secret: true, spaces: true,
			env:   []string{"ARM_CLIENT_CERTIFICATE_PASSWORD"},
			about: "Password of the bundle."},
		{name: "client_secret", text: &s.ClientSecret, secret: true, env: []string{"ARM_CLIENT_SECRET"},
			about: "Secret of the application."},
		{name: "client_secret_file_path", text: &s.ClientSecretFilePath, env: []string{"ARM_CLIENT_SECRET_FILE_PATH"},
			about: "File that holds `client_secret`."},
		{name: "use_oidc", flag: &s.UseOIDC, env: []string{"ARM_USE_OIDC"},
			about: "Allow OpenID Connect. Default `false`."},
		{name: "oidc_token", text: &s.OIDCToken, secret: true, env: []string{"ARM_OIDC_TOKEN"},
			about: "ID token to exchange. It is used again when Azure's token runs out, and may have expired by then."},
		{name: "oidc_token_file_path", text: &s.OIDCTokenFilePath, env: []string{"ARM_OIDC_TOKEN_FILE_PATH"},
			about: "File that holds `oidc_token`, read again at each sign-in."},
		{name: "oidc_request_url", text: &s.OIDCRequestURL,
			env:   []string{"ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"},
			about: "Where GitHub Actions or Azure Pipelines issues ID tokens."},
		{name: "oidc_request_token", text: &s.OIDCRequestToken, secret: true,
			env:   []string{"ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"},
			about: "Bearer token for `oidc_request_url`."},
		{name: "ado_pipeline_service_connection_id", text: &s.ADOPipelineServiceConnectionID,
			env: []string{
				"ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
				"AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
			},
			about: "Service connection of an Azure Pipelines job."},
		{name: "use_aks_workload_identity", flag: &s.UseAKSWorkloadIdentity, env: []string{"ARM_USE_AKS_WORKLOAD_IDENTITY"},
			about: "Sign in with the `AZURE_CLIENT_ID`, `AZURE_TENANT_ID` and `AZURE_FEDERATED_TOKEN_FILE` that AKS sets. " +
				"Default `false`."},
		{name: "use_msi", flag: &s.UseMSI, env: []string{"ARM_USE_MSI"},
			about: "Allow a managed identity. Default `false`."},
		{name: "msi_endpoint", text: &s.MSIEndpoint, env: []string{"ARM_MSI_ENDPOINT"},
			about: "Token URL of the managed identity, if not the usual one."},
		{name: "msi_api_version", text: &s.MSIAPIVersion, env: []string{"ARM_MSI_API_VERSION"},
			about: "API version for `msi_endpoint`."},
		{name: "use_cli", flag: &s.UseCLI, env: []string{"ARM_USE_CLI"},
			about: "Allow the Azure CLI's sign-in. Default `true`."},
	}
}

func resolveAzure(block types.Object) (azure.Settings, error) {
	s := azure.Settings{UseCLI: true}
	if err := resolve(block, azureSettings(&s)); err != nil {
		return s, err
	}
	if s.UseAKSWorkloadIdentity {
		s.TenantID = cmp.Or(s.TenantID, os.Getenv("AZURE_TENANT_ID"))
		if s.ClientIDFilePath == "" {
			s.ClientID = cmp.Or(s.ClientID, os.Getenv("AZURE_CLIENT_ID"))
		}
		s.OIDCTokenFilePath = cmp.Or(s.OIDCTokenFilePath, os.Getenv("AZURE_FEDERATED_TOKEN_FILE"))
	}
	return s, nil
}
