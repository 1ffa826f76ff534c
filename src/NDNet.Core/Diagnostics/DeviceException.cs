namespace NDNet;

/// <summary>A device is missing, could not be opened, or has failed.</summary>
/// <param name="message">What happened, and what to do about it.</param>
/// <param name="innerException">The failure that it stems from.</param>
public sealed class DeviceException(string message, Exception? innerException = null) : InvalidOperationException(message, innerException);
