namespace NDNet.Storage;

/// <summary>What a <see cref="Region"/> holds in another form, such as a narrow weight's codes, or a part of a file.</summary>
internal interface ILazyContents
{
    /// <summary>The plain elements, in a new region from <see cref="Region.AllocateUnpooled"/>.</summary>
    Region Expand();
}
