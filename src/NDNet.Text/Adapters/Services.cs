namespace NDNet.Text;

/// <summary>What GetService finds in an adapter: itself, its text model and its metadata.</summary>
internal static class Services
{
    public const string Provider = "ndnet";

    public static object? Find<TMetadata>(Type serviceType, object? serviceKey, object adapter, TextModel model, Func<TMetadata> metadata)
    {
        ArgumentNullException.ThrowIfNull(serviceType);
        return serviceKey is not null ? null
            : serviceType.IsInstanceOfType(adapter) ? adapter
            : serviceType == typeof(TextModel) ? model
            : serviceType == typeof(TMetadata) ? metadata()
            : null;
    }
}
